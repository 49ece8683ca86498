/** How good a pair is, from what the roster says of the two and from the organiser's ratings of other pairs. */
import { sigmoid, sum } from 'reins'
import { z } from 'zod'
import { ROLES, roleFit } from '../../../shared/conference/attendees.ts'
import { kindOf } from '../../../shared/conference/roster/cells.ts'
import type { Roster } from '../../../shared/conference/roster/roster.ts'
import type { Pair } from '../../../shared/conference/simulator.ts'
import { pairKey } from './plan.ts'

const Profile = z.object({
  kind: z.string(),
  company: z.string(),
  interests: z.array(z.string()),
  seniority: z.number(),
})
/** A rating keeps this, so that it teaches whatever the next roster is. */
const Described = z.object({ two: z.tuple([Profile, Profile]), isWished: z.boolean() })
type Described = z.infer<typeof Described>
type Weights = Record<string, number>

/** Before any rating. Roles that have much to offer each other add to these. */
const USUAL: Weights = { wished: 2, colleagues: -2, 'an interest': 0.8, 'two interests': 0.4 }
/** The prior's standard deviation. A feature that many pairs have is the likelier cause of a taste. */
const SPREAD = { general: 2, particular: 1 }
const SWEEPS = 60

function featuresOf({ two: [a, b], isWished }: Described): string[] {
  const shared = a.interests.filter((topic) => b.interests.includes(topic))
  const features = ['any pair', ...shared.map((topic) => `interest:${topic}`)]
  if (isWished) features.push('wished')
  if (a.company && a.company === b.company) features.push('colleagues')
  if (shared.length > 0) features.push('an interest')
  if (shared.length > 1) features.push('two interests')
  if (Math.abs(a.seniority - b.seniority) > 1) features.push('a gap in seniority')
  if (a.kind && b.kind) features.push(a.kind < b.kind ? `roles:${a.kind}+${b.kind}` : `roles:${b.kind}+${a.kind}`)
  if (a.kind && a.kind === b.kind) features.push('the same role')
  return features
}

function usualWeights(): Weights {
  const roles = ROLES.flatMap((a) => ROLES.map((b) => [`roles:${a}+${b}`, roleFit(a, b) / 2]))
  return { ...USUAL, ...Object.fromEntries(roles) }
}

/** Logistic regression on the ratings, with the usual weights as its prior, by Newton's steps on one weight at a time. */
export function weightsFrom(ratings: { about: string; score: number }[]): Weights {
  const [usual, weights] = [usualWeights(), usualWeights()]
  const having = new Map<string, { logit: number; score: number }[]>()
  for (const { about, score } of ratings) {
    const { data } = Described.safeParse(about.startsWith('{"two"') && JSON.parse(about))
    const features = data ? featuresOf(data) : []
    const row = { score, logit: sum(features.map((name) => usual[name] ?? 0)) }
    for (const name of features)
      having
        .set(name, having.get(name) ?? [])
        .get(name)
        ?.push(row)
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++)
    for (const [name, rows] of having) {
      const pull = 1 / (name.includes(':') ? SPREAD.particular : SPREAD.general) ** 2
      const slope =
        pull * ((weights[name] ?? 0) - (usual[name] ?? 0)) + sum(rows.map(({ logit, score }) => sigmoid(logit) - score))
      const step = slope / (pull + rows.length / 4)
      weights[name] = (weights[name] ?? 0) - step
      for (const row of rows) row.logit -= step
    }
  return weights
}

export class Scorer {
  private readonly profiles: z.infer<typeof Profile>[]
  private readonly wishes: Map<number, Pair>
  private readonly musts: Set<number>
  private readonly usual = usualWeights()

  constructor(
    private readonly roster: Roster,
    private readonly weights: Weights,
  ) {
    this.profiles = roster.guests.map(({ role, title = role, company = '', interests, seniority }) => ({
      kind: kindOf(title) ?? title.toLowerCase(),
      company: company.toLowerCase(),
      interests,
      seniority,
    }))
    this.wishes = new Map(roster.wishes.map((pair) => [pairKey(pair), pair]))
    this.musts = new Set(roster.must.map(pairKey))
  }

  describe(pair: Pair): Described {
    return { two: [this.profiles[pair[0]], this.profiles[pair[1]]], isWished: this.wishes.has(pairKey(pair)) }
  }

  /** From 0 to 1. */
  readonly score = (pair: Pair): number => {
    let logit = 0
    for (const name of featuresOf(this.describe(pair))) if (name !== 'any pair') logit += this.weights[name] ?? 0
    return sigmoid(logit / 2)
  }

  /** Without `withTaste`, it is fit for the two themselves to read. */
  reason(pair: Pair, withTaste = true): string {
    const [a, b] = pair.toSorted((one, other) => one - other).map((who) => this.roster.guests[who])
    const features = featuresOf(this.describe(pair)).slice(1)
    const shared = a.interests.filter((topic) => b.interests.includes(topic))
    const wish = this.wishes.get(pairKey(pair))
    const learned = sum(features.map((name) => (this.weights[name] ?? 0) - (this.usual[name] ?? 0)))
    const reasons = [
      withTaste && this.musts.has(pairKey(pair)) && 'they must meet',
      withTaste && wish && `${this.roster.guests[wish[0]].name} asked for it`,
      shared.length > 0 && `both list ${shared.join(', ')}`,
      features.some((name) => name.startsWith('roles:') && this.usual[name] > 0) &&
        `their roles go together (${a.title || a.role}, ${b.title || b.role})`,
      withTaste && learned > 0.5 && 'it is like pairs that you rated well',
    ]
    return reasons.filter(Boolean).join('; ') || 'both are free, and have not met'
  }
}
