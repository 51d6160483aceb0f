export { Cairnlog } from "./cairnlog.ts";
export type { BrokerProps, CairnlogProps, ConsumerProps, Front, TopicProps } from "./props.ts";
