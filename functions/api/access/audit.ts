/** The message of the log entry that says who changed what. */
export const auditMessage = "Made a change";
