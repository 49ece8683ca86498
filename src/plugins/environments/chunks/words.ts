const STOP_WORDS = new Set(
  `a about also an and are as at be been both but by did do does for from had has have he her his how in into is it its
  of on or s she that the their them there these they this those to was were what when where which who whom whose why
  with`.split(/\s+/),
)

/** Chinese and Japanese have no spaces, so each of their characters counts as a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu

/** In lower case and without accents. */
export function wordsOf(text: string): string[] {
  const plain = text.normalize('NFKD').replace(/[\u0300-\u036f]/g, '')
  return (
    plain
      .toLowerCase()
      .replace(UNSPACED, ' $& ')
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  )
}

/** The words worth searching for, with English plurals made singular. */
export function termsOf(text: string): string[] {
  return wordsOf(text)
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => (word.length > 3 ? word.replace(/ies$/, 'y').replace(/(?<![su])s$/, '') : word))
}

/** A form in which `includes` finds whole words only. A text with no words gives one that is found nowhere. */
export function phraseOf(text: string): string {
  return ` ${wordsOf(text).join(' ') || '\0'} `
}

/** What other texts call a document: "Mercury (planet)" goes by "Mercury". */
export function nameOf(title: string): string {
  return title.replace(/(?<!\s)\s*\([^()]*\)\s*$/, '')
}
