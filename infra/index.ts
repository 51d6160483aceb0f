export { Cairnlog } from "./cairnlog.ts";
export type { Gateway, GatewayProps } from "./gateway/props.ts";
export type { BrokerProps, CairnlogProps, ConsumerProps, DomainProps, Front, TopicProps } from "./props.ts";
