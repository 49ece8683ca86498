/** The languages that Reins can run and measure. */
export const LANGUAGES = ['python', 'javascript', 'typescript'] as const
export type Language = (typeof LANGUAGES)[number]
