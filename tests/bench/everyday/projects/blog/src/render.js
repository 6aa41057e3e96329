import { page, postUrl, published } from "./posts.js";
import { escapeHtml, readingTime } from "./text.js";

export function renderPost(post) {
  return [
    `<h1>${escapeHtml(post.title)}</h1>`,
    `<small>${readingTime(post.body)} min read</small>`,
    `<p>${escapeHtml(post.body)}</p>`,
  ].join("\n");
}

export function renderIndex(posts) {
  const links = page(published(posts), 1).map(
    (post) => `<li><a href="${postUrl(post)}">${escapeHtml(post.title)}</a></li>`,
  );
  return `<ul>${links.join("")}</ul>`;
}
