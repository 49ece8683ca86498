import { UNSPACED, wordsOf } from '../../shared/words.ts'
import { UNDER } from './structure.ts'

const STOP_WORDS = new Set(
  `a about also an and are as at be been both but by did do does for from had has have he her his how in into is it its
  of on or s she that the their them there these they this those to was were what when where which who whom whose why
  with`.split(/\s+/),
)

const HANGUL = /\p{sc=Hangul}+/gu
/** Korean joins its particles to its words, so there too a phrase can end at any character. */
const JOINED_CHARACTER = new RegExp(String.raw`[${UNSPACED}\p{sc=Hangul}]\p{M}*`, 'gu')

function withoutAccents(word: string): string {
  if (/^\w+$/.test(word)) return word
  return word
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize()
    .toLowerCase()
}

/** The words worth searching for, with English plurals made singular. `keepAlive` also gives "keep" and "alive". */
export function termsOf(text: string): string[] {
  return wordsOf(text.replace(HANGUL, ' $& ').replace(/[A-Za-z]+/g, withParts))
    .map(withoutAccents)
    .filter((word) => !STOP_WORDS.has(word))
    .flatMap(termsIn)
}

function withParts(word: string): string {
  return /[a-z][A-Z]/.test(word) ? `${word.replace(/([a-z])([A-Z])/g, '$1 $2')} ${word}` : word
}

/** A Korean word's stem is among its first syllable and its pairs of syllables. A Chinese character means something alone. */
function termsIn(word: string): string[] {
  if (/^\p{sc=Hangul}/u.test(word)) return [...word].map((_, at) => word.slice(Math.max(0, at - 1), at + 1))
  const characters = word.match(/\p{sc=Han}/gu)
  if (characters) return [...new Set([word, ...characters])]
  return [word.length > 3 ? word.replace(/ies$/, 'y').replace(/(?<![su])s$/, '') : word]
}

/** A form in which `includes` finds whole words only. A text with no words gives one that is found nowhere. */
export function phraseOf(text: string): string {
  // A dictionary would divide the same characters in one way alone, and in another within a sentence.
  const words = wordsOf(text, (plain) => plain.replace(JOINED_CHARACTER, ' $& '))
  return ` ${words.map(withoutAccents).join(' ') || '\0'} `
}

/** What other texts call a document: "Mercury (planet)" goes by "Mercury", and a section by its own heading. */
export function nameOf(title: string): string {
  const own = title.split(UNDER).pop() ?? ''
  return own.replace(/(?<!\s)\s*\([^()]*\)\s*$/, '')
}
