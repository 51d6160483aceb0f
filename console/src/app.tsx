import { type ComponentChildren, Fragment, type FunctionComponent } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Caller } from "../../client/types.ts";
import { ApiContext, connect, useApi } from "./api.ts";
import { ClusterPage } from "./cluster/cluster-page.tsx";
import { ConnectPage } from "./connect/connect-page.tsx";
import { GroupPage } from "./groups/group-page.tsx";
import { GroupsPage } from "./groups/groups-page.tsx";
import { KeysPage } from "./keys/keys-page.tsx";
import { ReplicasPage } from "./partition/replicas-page.tsx";
import { everyMs, usePolled } from "./polling.ts";
import { RecordsPage } from "./records/records-page.tsx";
import { CallerContext } from "./rights.ts";
import { links, type Route, useRoute } from "./route.ts";
import { SignIn } from "./sign-in.tsx";
import { store, stored } from "./storage.ts";
import { ConfigPage } from "./topics/config-page.tsx";
import { TopicPage } from "./topics/topic-page.tsx";
import { TopicsPage } from "./topics/topics-page.tsx";
import { TransactionsPage } from "./transactions/transactions-page.tsx";
import { Button } from "./ui/button.tsx";
import { Empty } from "./ui/layout.tsx";
import { Loaded } from "./ui/problem.tsx";
import "./styles/index.css";

const sections = [
  { label: "Cluster", link: links.cluster, pages: ["cluster"] },
  { label: "Topics", link: links.topics, pages: ["topics", "topic", "config", "replicas", "records"] },
  { label: "Groups", link: links.groups, pages: ["groups", "group"] },
  { label: "Transactions", link: links.transactions, pages: ["transactions"] },
  { label: "Keys", link: links.keys, pages: ["keys"] },
  { label: "Connect", link: links.connect, pages: ["connect"] },
];

type Session = Readonly<{ key?: string; locked?: boolean; refusal?: string }>;

/** `Extras` wraps the pages, and may fill their slots. */
export function App({ Extras = Fragment }: { Extras?: FunctionComponent<{ children: ComponentChildren }> }) {
  const route = useRoute();
  const [session, setSession] = useState<Session>(() => ({ key: stored("key") }));
  function begin(next: Session): void {
    store("key", next.key);
    latest.current = next;
    setSession(next);
  }
  const latest = useRef(session);
  function refuse(detail = "The key was refused"): void {
    // A late refusal of an earlier key must not sign out the present one.
    if (latest.current === session) begin({ locked: true, refusal: session.key && detail });
  }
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
          {session.key && <Button onClick={() => begin({})}>Sign out</Button>}
        </div>
      </header>
      <main>
        {session.locked ? (
          <SignIn refusal={session.refusal} onKey={(key) => begin({ key })} />
        ) : (
          <ApiContext.Provider key={session.key} value={api}>
            <WithCaller>
              <Extras>
                <Page key={JSON.stringify({ ...route, query: undefined })} route={route} />
              </Extras>
            </WithCaller>
          </ApiContext.Provider>
        )}
      </main>
    </>
  );
}

/** A key's scopes never change, so they are read once. */
function WithCaller({ children }: { children: ComponentChildren }) {
  const { admin } = useApi();
  const polled = usePolled(async (known?: Caller) => known ?? admin.describeCaller(), everyMs.once);
  return (
    <Loaded polled={polled}>
      {(caller) => <CallerContext.Provider value={caller}>{children}</CallerContext.Provider>}
    </Loaded>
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
    case "config":
      return <ConfigPage name={route.topic} />;
    case "replicas":
      return <ReplicasPage topic={route.topic} partition={route.partition} />;
    case "records":
      return <RecordsPage topic={route.topic} partition={route.partition} query={route.query} />;
    case "groups":
      return <GroupsPage />;
    case "group":
      return <GroupPage name={route.group} />;
    case "transactions":
      return <TransactionsPage />;
    case "keys":
      return <KeysPage />;
    case "connect":
      return <ConnectPage />;
    case "unknown":
      return (
        <Empty title="There is no such page">
          <a href={links.cluster}>Go to the cluster</a>
        </Empty>
      );
  }
}
