import { useEffect, useState } from "preact/hooks";

export type PartitionRef = Readonly<{ topic: string; partition: number }>;

/** One partition, or all of a topic's. */
export type LogRef = Readonly<{ topic: string; partition?: number }>;

const lists = ["topics", "groups", "transactions", "keys", "connect"] as const;

export type Route = Readonly<
  | { page: "cluster" | "unknown" | (typeof lists)[number] }
  | { page: "topic" | "config"; topic: string }
  | { page: "group"; group: string }
  | ({ page: "replicas" } & PartitionRef)
  | ({ page: "records"; query: string } & LogRef)
>;

/** Routes live in the fragment, so the server has one page to serve. */
export const links = {
  cluster: "#/",
  topics: "#/topics",
  groups: "#/groups",
  transactions: "#/transactions",
  keys: "#/keys",
  connect: "#/connect",
  topic: (topic: string) => `#/topics/${encodeURIComponent(topic)}`,
  config: (topic: string): string => `${links.topic(topic)}/config`,
  group: (group: string) => `#/groups/${encodeURIComponent(group)}`,
  replicas: ({ topic, partition }: PartitionRef): string => `${links.topic(topic)}/${partition}`,
  records({ topic, partition }: LogRef, query: Readonly<Record<string, string | number | undefined>> = {}): string {
    const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
    const log = partition === undefined ? links.topic(topic) : links.replicas({ topic, partition });
    return `${log}/records${pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : ""}`;
  },
};

function segmentsOf(hash: string): string[] {
  try {
    return hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [hash];
  }
}

function routeOf(hash: string): Route {
  const [path = "", ...rest] = hash.split("?");
  const query = rest.join("?");
  const [section, name, part, view] = segmentsOf(path);
  if (section === undefined) return { page: "cluster" };
  if (name === undefined) return { page: lists.find((list) => list === section) ?? "unknown" };
  if (section === "groups") return { page: "group", group: name };
  if (section !== "topics") return { page: "unknown" };
  if (part === undefined) return { page: "topic", topic: name };
  if (part === "config") return { page: "config", topic: name };
  if (part === "records") return { page: "records", topic: name, query };
  if (!/^\d+$/.test(part)) return { page: "unknown" };
  const ref = { topic: name, partition: Number(part) };
  return view === "records" ? { page: "records", ...ref, query } : { page: "replicas", ...ref };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeOf(location.hash));
  useEffect(() => {
    const follow = () => setRoute(routeOf(location.hash));
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

export function goTo(link: string): void {
  location.hash = link;
}
