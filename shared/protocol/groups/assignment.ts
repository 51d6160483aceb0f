export type MemberId = string;

export type Subscriber = Readonly<{ id: MemberId; topics: readonly string[] }>;

/** For each topic, the owner of each of its partitions. */
export type Assignment = ReadonlyMap<string, readonly (MemberId | null)[]>;

/** `current` names every topic and partition to share out. Those that nobody subscribes to get no owner. */
export type Assignor = (members: readonly Subscriber[], current: Assignment) => Assignment;

/** Assignors sort their input, so that their answer does not depend on its order. */
export const sortedMembers = (members: readonly Subscriber[]): Subscriber[] =>
  members.toSorted((a, b) => (a.id < b.id ? -1 : 1));

export const sortedTopics = (assignment: Assignment) => [...assignment].sort(([a], [b]) => (a < b ? -1 : 1));
