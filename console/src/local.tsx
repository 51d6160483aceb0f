import { render } from "preact";
import { App } from "./app.tsx";
import { Experiments } from "./experiments/experiments.tsx";

render(<App Extras={Experiments} />, document.body);
