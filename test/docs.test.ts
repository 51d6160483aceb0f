import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { guards } from "./guards/guards.ts";

const urlOf = (path) => new URL(`../${path}`, import.meta.url);
const read = (path) => readFileSync(urlOf(path), "utf8");
const withoutCodeBlocks = (page) => read(page).replace(/^ *```.*?^ *```/gms, "");

const manual = readdirSync(urlOf("docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));

function linksOf(page) {
  return [...withoutCodeBlocks(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(
    ([text, path, anchor]) => ({ text, target: path ? posix.join(posix.dirname(page), path) : page, anchor }),
  );
}

/** As GitHub derives them from headings. */
function anchorsOf(page) {
  return [...withoutCodeBlocks(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each(["README.md", "CONTRIBUTING.md", "examples/README.md", ...manual])("every link in %s resolves", (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) => !existsSync(urlOf(target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ text }) => text)).toEqual([]);
});

test("the README links to every page of the manual", () => {
  expect(linksOf("README.md").map(({ target }) => target)).toEqual(expect.arrayContaining(manual));
});

test("guards.md lists exactly the guards, each with the files that it patches and its story's file", () => {
  const rows = [...read("docs/guards.md").matchAll(/^\| `(.+?)` \| (.+) \| \[.+\]\(\.\.\/(.+)\) \|$/gm)];
  const listed = rows.map(([, name, code]) => [name, [...code.matchAll(/\]\(\.\.\/(.+?)\)/g)].map(([, file]) => file)]);
  const patched = Object.entries(guards).map(([name, patches]) => [
    name,
    [...new Set(patches.map(({ file }) => file))],
  ]);
  expect(listed.toSorted()).toEqual(patched.toSorted());

  const misplaced = rows.filter(([, name, , story]) => !read(story).includes(JSON.stringify(name)));
  expect(misplaced.map(([, name]) => name)).toEqual([]);
});
