import { useEffect, useState } from "preact/hooks";

export type PartitionRef = Readonly<{ topic: string; partition: number }>;

export type Route = Readonly<
  | { page: "cluster" | "topics" | "groups" | "unknown" }
  | { page: "topic"; topic: string }
  | { page: "group"; group: string }
  | ({ page: "replicas" | "records" } & PartitionRef)
>;

/** Routes live in the fragment, so the server has one page to serve. */
export const links = {
  cluster: "#/",
  topics: "#/topics",
  groups: "#/groups",
  topic: (topic: string) => `#/topics/${encodeURIComponent(topic)}`,
  group: (group: string) => `#/groups/${encodeURIComponent(group)}`,
  replicas: ({ topic, partition }: PartitionRef): string => `${links.topic(topic)}/${partition}`,
  records: (ref: PartitionRef): string => `${links.replicas(ref)}/records`,
};

function segmentsOf(hash: string): string[] {
  try {
    return hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [hash];
  }
}

function routeOf(hash: string): Route {
  const [section, name, partition, view] = segmentsOf(hash);
  if (section === undefined) return { page: "cluster" };
  if (section === "groups") return name ? { page: "group", group: name } : { page: "groups" };
  if (section !== "topics") return { page: "unknown" };
  if (name === undefined) return { page: "topics" };
  if (partition === undefined) return { page: "topic", topic: name };
  if (!/^\d+$/.test(partition)) return { page: "unknown" };
  return { page: view === "records" ? "records" : "replicas", topic: name, partition: Number(partition) };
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
