// The entry of the gateway's Fargate task.
import { type GatewaySettings, gatewayVariable, readSettings, required } from "../shared/lambda/settings.ts";
import { startDeployedGateway } from "./deployed.ts";
import { leaveRoomForBuffers } from "./heap.ts";

leaveRoomForBuffers();
const settings: GatewaySettings = JSON.parse(required(process.env[gatewayVariable], gatewayVariable));
const { url, bootstrapServers, telemetry, close } = await startDeployedGateway(readSettings(), settings);
process.on("SIGTERM", async () => {
  await close();
  telemetry.log("info", "The gateway has stopped");
  process.exit(0);
});
telemetry.log("info", "The gateway is ready", { url, bootstrapServers });
