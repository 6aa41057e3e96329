export const PAGE_SIZE = 5;
export const WORDS_PER_MINUTE = 230;
export const BASE_PATH = "/posts";
