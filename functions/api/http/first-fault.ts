import * as z from "zod";

/**
 * `input` with each list cut after its first bad item. Zod reports every bad item, so a few kilobytes of gzip could
 * otherwise make a hundred thousand issues. A valid input comes back whole.
 */
export function upToFirstFault(schema: z.core.$ZodType, input: unknown): unknown {
  if (typeof input !== "object" || input === null) return input;
  if (schema instanceof z.ZodArray && Array.isArray(input)) {
    const kept: unknown[] = [];
    for (const item of input) {
      kept.push(upToFirstFault(schema.element, item));
      if (!z.safeParse(schema.element, kept.at(-1)).success) break;
    }
    return kept;
  }
  if (schema instanceof z.ZodObject && !Array.isArray(input)) {
    const fields: Record<string, unknown> = { ...input };
    for (const [name, field] of Object.entries<z.core.$ZodType>(schema.shape)) {
      if (Object.hasOwn(fields, name)) fields[name] = upToFirstFault(field, fields[name]);
    }
    return fields;
  }
  // Optional, nullable, or with a default.
  const { def } = schema._zod;
  return "innerType" in def ? upToFirstFault(def.innerType as z.core.$ZodType, input) : input;
}
