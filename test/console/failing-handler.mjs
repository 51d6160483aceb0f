export async function handler() {
  throw new Error("the mail server is away");
}
