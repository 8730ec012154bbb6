// A reporter for `node --test` that writes one JSON object a line.
const WANTED = new Set(["test:start", "test:pass", "test:fail", "test:stderr"]);

export default async function* report(events) {
  for await (const { type, data } of events) {
    if (!WANTED.has(type)) continue;
    const { name, nesting, file, line, message, details } = data;
    const cause = details?.error?.cause ?? details?.error;
    const said = message ?? (cause ? String(cause.stack ?? cause) : "");
    const skipped = Boolean(data.skip || data.todo);
    yield `${JSON.stringify({ type, name, nesting, file, line, said, skipped, suite: details?.type === "suite" })}\n`;
  }
}
