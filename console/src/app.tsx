import { type ComponentChildren, Fragment, type FunctionComponent } from "preact";
import { useMemo, useState } from "preact/hooks";
import { ApiContext, connect } from "./api.ts";
import { ClusterPage } from "./cluster/cluster-page.tsx";
import { GroupPage } from "./groups/group-page.tsx";
import { GroupsPage } from "./groups/groups-page.tsx";
import { KeyForm, storedKey, storeKey } from "./key-form.tsx";
import { ReplicasPage } from "./partition/replicas-page.tsx";
import { RecordsPage } from "./records/records-page.tsx";
import { links, type Route, useRoute } from "./route.ts";
import { TopicPage } from "./topics/topic-page.tsx";
import { TopicsPage } from "./topics/topics-page.tsx";
import { Empty } from "./ui/layout.tsx";
import "./styles/index.css";

const sections = [
  { label: "Cluster", link: links.cluster, pages: ["cluster"] },
  { label: "Topics", link: links.topics, pages: ["topics", "topic", "replicas", "records"] },
  { label: "Groups", link: links.groups, pages: ["groups", "group"] },
];

type Session = Readonly<{ key?: string; locked: boolean }>;

/** `Extras` wraps the pages, and may fill their slots. */
export function App({ Extras = Fragment }: { Extras?: FunctionComponent<{ children: ComponentChildren }> }) {
  const route = useRoute();
  const [session, setSession] = useState<Session>(() => ({ key: storedKey(), locked: false }));
  function changeKey(key: string | undefined): void {
    storeKey(key);
    setSession({ key, locked: key === undefined });
  }
  // A late refusal of an earlier key must not sign out the present one.
  const refuse = () => setSession((present) => (present === session ? { locked: true } : present));
  const api = useMemo(() => connect(session.key, refuse), [session]);

  return (
    <>
      <header class="top">
        <div>
          <span class="brand">
            <img src="console/icon.svg" alt="" width={22} height={22} />
            cairnlog
          </span>
          <nav aria-label="Sections">
            {sections.map(({ label, link, pages }) => (
              <a key={link} href={link} aria-current={pages.includes(route.page) ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          {session.key && (
            <button type="button" onClick={() => changeKey(undefined)}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main>
        {session.locked ? (
          <KeyForm onKey={changeKey} />
        ) : (
          <ApiContext.Provider value={api}>
            <Extras>
              <Page key={JSON.stringify(route)} route={route} />
            </Extras>
          </ApiContext.Provider>
        )}
      </main>
    </>
  );
}

function Page({ route }: { route: Route }) {
  switch (route.page) {
    case "cluster":
      return <ClusterPage />;
    case "topics":
      return <TopicsPage />;
    case "topic":
      return <TopicPage name={route.topic} />;
    case "replicas":
      return <ReplicasPage topic={route.topic} partition={route.partition} />;
    case "records":
      return <RecordsPage topic={route.topic} partition={route.partition} />;
    case "groups":
      return <GroupsPage />;
    case "group":
      return <GroupPage name={route.group} />;
    case "unknown":
      return (
        <Empty title="There is no such page">
          <a href={links.cluster}>Go to the cluster</a>
        </Empty>
      );
  }
}
