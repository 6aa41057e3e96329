import { BASE_PATH, PAGE_SIZE } from "./config.js";
import { slugify } from "./text.js";

export function published(posts) {
  return posts.filter((post) => !post.draft).sort((a, b) => b.date.localeCompare(a.date));
}

export function page(posts, number) {
  const start = (number - 1) * PAGE_SIZE;
  return posts.slice(start, start + PAGE_SIZE);
}

export function postUrl(post) {
  return `${BASE_PATH}/${slugify(post.title)}`;
}
