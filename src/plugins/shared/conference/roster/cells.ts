/** Reads single cells of a roster. */
import { BadRow } from 'reins'
import { type Job, MOST_SENIOR } from '../attendees.ts'

/** The first that fits a title is its kind. */
const KINDS: [Job, RegExp][] = [
  ['investor', /\b(invest(or|ors|ment|ing)|vc|venture|angel|general partner)\b/],
  ['founder', /founders?\b|\b(entrepreneur|owner)\b(?<!product owner)/],
  ['executive', /\b(c[efiomprst]o|chief|president|exec|executives?)\b(?<!(account|sales) executive)/],
  ['sales', /\b(sales\w*|account (executive|manager)|business development|marketing)\b/],
  ['research', /\b(research\w*|scientist|professor|phd|postdoc)\b/],
  ['product', /\b(products?|pm|design(er)?|ux)\b/],
  ['engineer', /\b(engineer\w*|developer|programmer|architect|devops|swe)\b/],
  ['executive', /\b(vp|director|head)\b/],
]

/** As Luma, Eventbrite, Meetup and pretix write them, and as people answer a form. */
const COMING = /^(approved|attending|checked[ _-]?in|going|confirmed|accepted|registered|paid|p|y|true|1|yes\b.*)$/
const NOT_COMING =
  /^(declined|rejected|wait(ing)?[ _-]?list(ed)?|pending([ _]approval)?|invited|not (attending|going)|cancell?ed|refunded|transferred|deleted|expired|maybe|tentative|[nec]|false|0|no|no([,.!]| sorry| thanks| i\b).*)$/

export function kindOf(title: string): Job | undefined {
  return KINDS.find(([, pattern]) => pattern.test(title.toLowerCase()))?.[0]
}

export const saysNo = (text: string): boolean => NOT_COMING.test(text.toLowerCase())

export function readStatus(text: string): boolean {
  if (COMING.test(text.toLowerCase())) return true
  if (saysNo(text)) return false
  throw new BadRow(`the status "${text}" does not say whether they come; write yes or no`)
}

export function readSeniority(text: string, level: number): number {
  if (Number.isInteger(level) && level >= 1 && level <= MOST_SENIOR) return level
  const named = [
    'intern|student',
    'junior|entry',
    'mid',
    'senior|staff|lead',
    'principal|director|exec|vp|c-',
  ].findIndex((words) => new RegExp(`^(${words})`, 'i').test(text))
  if (named >= 0) return named + 1
  throw new BadRow(`the seniority "${text}" is not a whole number from 1 to ${MOST_SENIOR}`)
}

export function readShare(text: string, share: number, field: string): number {
  if (share >= 0 && share <= 1) return share
  throw new BadRow(`the ${field} "${text}" is not from 0 to 1, or from 0% to 100%`)
}

export function readEmail(text: string): string {
  if (/^[^\s@<>,;]+@[^\s@<>,;]+$/.test(text)) return text
  throw new BadRow(`the email "${text}" is not one address`)
}
