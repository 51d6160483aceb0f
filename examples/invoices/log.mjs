import { CairnlogClient } from "cairnlog";

export const log = new CairnlogClient({
  url: process.env.CAIRNLOG_URL ?? "http://127.0.0.1:8080",
  key: process.env.CAIRNLOG_KEY,
});
