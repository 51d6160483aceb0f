// Runs before each part, so each has a budget of its own.
import { afterAll } from "vitest";
import { patientFetch } from "./patient-fetch.ts";

const patient = patientFetch(fetch, Number(process.env.STACK_RETRIES_MAX ?? 0));
globalThis.fetch = patient.fetch;

afterAll(() => console.log(patient.checkBudget()));
