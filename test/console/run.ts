// npm run test:console: Chromium drives the console of a real local server. Screenshots go to .cache/console/.
import { after } from "node:test";
import { closeBrowser } from "./browser.ts";
import "./replication.check.ts";
import "./topics.check.ts";
import "./records.check.ts";
import "./paging.check.ts";
import "./finding.check.ts";
import "./producing.check.ts";
import "./groups.check.ts";
import "./transactions.check.ts";
import "./connect.check.ts";
import "./access.check.ts";
import "./usability.check.ts";

after(closeBrowser);
