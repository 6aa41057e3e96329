import assert from "node:assert/strict";
import test from "node:test";

import { page, postUrl, published } from "../src/posts.js";
import { renderIndex, renderPost } from "../src/render.js";
import { readingTime, slugify } from "../src/text.js";

const posts = [
  { title: "First post", body: "Hello.", date: "2024-01-05", tags: ["news"] },
  { title: "Unfinished", body: "Soon.", date: "2024-02-01", tags: [], draft: true },
  { title: "Salt & pepper", body: "1 < 2", date: "2024-03-09", tags: ["food"] },
];

test("slugs", () => {
  assert.equal(slugify("Hello, big World!"), "hello-big-world");
  assert.equal(postUrl(posts[0]), "/posts/first-post");
});

test("a short text takes a minute", () => {
  assert.equal(readingTime("Hello there."), 1);
});

test("drafts are hidden and the newest post comes first", () => {
  const titles = published(posts).map((post) => post.title);
  assert.deepEqual(titles, ["Salt & pepper", "First post"]);
});

test("pages count from one", () => {
  assert.deepEqual(page([1, 2, 3, 4, 5, 6, 7], 2), [6, 7]);
});

test("text is escaped", () => {
  assert.match(renderPost(posts[2]), /<p>1 &lt; 2<\/p>/);
  assert.match(renderIndex(posts), /Salt &amp; pepper/);
});
