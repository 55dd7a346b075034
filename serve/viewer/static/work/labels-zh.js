// The words of adding, reviewing and correcting in Chinese, by their English.

export const WORKING = {};
