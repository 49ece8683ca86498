/**
 * A selector whose logit for a take is linear in what it observes. It is first fitted to the labels, and then moved by
 * policy gradient towards sets with a higher F1. A Gaussian prior holds it to where it started, so that it moves only as
 * far as the questions bear out.
 */
import { dot, mean, Random, seedFrom, sigmoid } from 'reins'
import { measure } from '../gold.ts'
import { type Budget, Selection } from '../selection.ts'
import type { Example } from './examples.ts'

/** `inputs` are the observation, and a 1 for the bias. */
type Decision = { inputs: number[]; place: number; isTaken: boolean }
type Decide = (inputs: number[], place: number) => boolean

const SWEEPS = 150
const SAMPLES = 16
/** The policy gradient may take a weight this many times as far as the prior lets the labels. */
const SLACK = 2

/** Plays one question many times, working out each observation once. */
export class Question {
  private readonly seen = new Map<string, number[]>()

  constructor(
    readonly example: Example,
    private readonly budget: Budget,
  ) {}

  play(decide: Decide): { decisions: Decision[]; f1: number | null } {
    const { list, gold } = this.example
    const selection = new Selection(list, this.budget)
    const decisions: Decision[] = []
    for (let place = 0; place < list.candidates.length && !selection.isFull; place++) {
      if (!selection.fits(place)) continue
      const key = `${place} ${selection.taken}`
      const inputs = this.seen.get(key) ?? [...selection.observe(place), 1]
      this.seen.set(key, inputs)
      const isTaken = decide(inputs, place)
      decisions.push({ inputs, place, isTaken })
      if (isTaken) selection.take(place)
    }
    return { decisions, f1: measure(gold, list.candidates, selection.taken).evidence_f1 }
  }
}

/** Nothing, if no question has anything to find. */
export function meanF1(questions: Question[], weights: number[]): number | undefined {
  const scores = questions.flatMap((question) => question.play((inputs) => dot(inputs, weights) > 0).f1 ?? [])
  return scores.length > 0 ? mean(scores) : undefined
}

/** Logistic regression along the path of a selector that takes just the useful chunks, by Newton's steps on one weight at a time. */
export function imitate(questions: Question[], start: number[], spread: number): number[] {
  const rows = questions.flatMap((question) => {
    const { gold, trust } = question.example
    const { decisions } = question.play((_, place) => gold.holds[place])
    return decisions.map(({ inputs, place, isTaken }) => ({
      inputs,
      isTaken,
      trust: trust[place],
      logit: dot(inputs, start),
    }))
  })
  const weights = [...start]
  for (let sweep = 0; sweep < SWEEPS; sweep++)
    for (const at of weights.keys()) {
      let [slope, curvature] = [(weights[at] - start[at]) / spread ** 2, 1 / spread ** 2]
      for (const { inputs, isTaken, trust, logit } of rows) {
        if (inputs[at] === 0) continue
        const chance = sigmoid(logit)
        slope += trust * (chance - Number(isTaken)) * inputs[at]
        curvature += trust * chance * (1 - chance) * inputs[at] ** 2
      }
      const step = Math.max(-1, Math.min(1, slope / curvature))
      weights[at] -= step
      for (const row of rows) row.logit -= step * row.inputs[at]
    }
  return weights
}

/** The slope of the expected F1, summed over the questions: REINFORCE, with the mean of a question's samples as its baseline. */
function policyGradient(questions: Question[], weights: number[], random: Random): number[] {
  const slope = weights.map(() => 0)
  for (const question of questions.filter(({ example }) => example.gold.needed > 0)) {
    const sample = () => question.play((inputs) => random.next() < sigmoid(dot(inputs, weights)))
    const samples = Array.from({ length: SAMPLES }, sample)
    const baseline = mean(samples.map(({ f1 }) => f1 ?? 0))
    for (const { decisions, f1 } of samples) {
      const advantage = ((f1 ?? 0) - baseline) / SAMPLES
      for (const { inputs, isTaken } of advantage === 0 ? [] : decisions) {
        const push = advantage * (Number(isTaken) - sigmoid(dot(inputs, weights)))
        for (const at of slope.keys()) slope[at] += push * inputs[at]
      }
    }
  }
  return slope
}

/** Gives the weights after each step of policy gradient. */
export function* improve(
  questions: Question[],
  start: number[],
  { spread, learningRate }: { spread: number; learningRate: number },
  { seed, steps, resumed }: { seed: number; steps: number; resumed?: { step: number; weights: number[] } },
): Generator<number[]> {
  const fitted = imitate(questions, start, spread)
  const pull = 1 / (SLACK * spread) ** 2
  const rate = learningRate / (questions.length + learningRate / spread ** 2)
  let weights = resumed?.weights ?? fitted
  for (let step = resumed?.step ?? 0; step < steps; step++) {
    const slope = policyGradient(questions, weights, new Random(seedFrom(seed, step)))
    // Rounded as a checkpoint holds them, so that a resumed run goes the same way.
    weights = weights.map((weight, at) => Math.fround(weight + rate * (slope[at] - pull * (weight - fitted[at]))))
    yield weights
  }
}
