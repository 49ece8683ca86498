/** The orchestrator's states, actions and rewards. The real team and the simulator share them, so a policy suits both. */
import type { ActRequest, Role, Stage } from 'reins'
import { z } from 'zod'

export const AGENTS = ['planner', 'coder', 'tester', 'debugger'] as const
const [PLANNER, CODER, TESTER, DEBUGGER] = AGENTS.keys()
const FLAGS = ['plan', 'code', 'error', 'pass'] as const
const BUCKETS = 4

export type Flags = Record<(typeof FLAGS)[number], boolean>

const REWARDS = {
  success: 10,
  failure: -5,
  firstPlan: 0.2,
  firstCode: 0.3,
  errorFixed: 0.5,
  redundant: -0.5,
  invalid: -0.3,
  step: -0.1,
}

export const workflowOptions = {
  steps: z.int().positive().default(5).describe('How many times the orchestrator may call on an agent'),
  mask: z.boolean().default(true).describe('Action mask: tell the orchestrator which agents have something to work on'),
}

export type WorkflowOptions = { steps: number; mask: boolean }

/** Each method does an agent's work and says what the orchestrator can see of the outcome. */
export interface Team {
  /** Whether there is now a plan. */
  plan(): boolean | Promise<boolean>
  /** Has the code written or mended, and says whether an error shows. */
  rewrite(agent: 'coder' | 'debugger', flags: Flags): boolean | Promise<boolean>
  test(): Verdict | Promise<Verdict>
  /** Whether the code is really right, which no agent knows. */
  isCorrect(): boolean
}

/** With `isStuck`, the tests cannot run at all, so no more work will help. */
export type Verdict = { passed: boolean; showsError: boolean; isStuck?: boolean }

function flagsOf(state: number): Flags {
  const [plan, code, error, pass] = FLAGS.map((_, bit) => Boolean((state >> bit) & 1))
  return { plan, code, error, pass }
}

function labelOf(state: number): string {
  const flags = flagsOf(state)
  return `${(state >> FLAGS.length) + 1}/${BUCKETS} ${FLAGS.filter((name) => flags[name]).join('+') || 'nothing'}`
}

const STATES = BUCKETS << FLAGS.length

export const ORCHESTRATOR: Role = {
  kind: 'numeric',
  observation: { kind: 'discrete', size: STATES, labels: Array.from({ length: STATES }, (_, state) => labelOf(state)) },
  action: { kind: 'discrete', size: AGENTS.length, labels: [...AGENTS] },
  isRated: true,
}

/** Lets the orchestrator call on agents until the tester passes the code or the steps run out. Returns the verdict. */
export async function orchestrate(stage: Stage<WorkflowOptions>, team: Team, start?: Partial<Flags>): Promise<boolean> {
  const { steps, mask } = stage.options
  const flags: Flags = { plan: false, code: false, error: false, pass: false, ...start }

  for (let step = 0; step < steps && !flags.pass; step++) {
    const { plan, code, error } = flags
    const state =
      Number(plan) + 2 * Number(code) + 4 * Number(error) + (Math.floor((step * BUCKETS) / steps) << FLAGS.length)
    const allowed = [true, true, code, code && error]
    const action = (await stage.act('orchestrator', [state], mask ? allowed : undefined))[0]

    let reward = REWARDS.step
    if (!allowed[action]) reward += REWARDS.invalid
    else if (action === PLANNER ? plan || code : action === CODER && code && !error) reward += REWARDS.redundant
    else if (action === PLANNER) {
      flags.plan = await team.plan()
      if (flags.plan) reward += REWARDS.firstPlan
    } else if (action === CODER) {
      flags.error = await team.rewrite('coder', flags)
      flags.code = true
      if (!code) reward += REWARDS.firstCode
    } else if (action === DEBUGGER) {
      flags.error = await team.rewrite('debugger', flags)
      if (!flags.error) reward += REWARDS.errorFixed
    } else {
      const { passed, showsError, isStuck } = await team.test()
      if (isStuck) break
      flags.pass = passed
      flags.error = showsError
    }
    // A false pass is a failure, or the orchestrator would learn to test bad code until the tester slips.
    if (flags.pass || step === steps - 1) reward += flags.pass && team.isCorrect() ? REWARDS.success : REWARDS.failure
    stage.reward('orchestrator', reward)
  }
  return flags.pass
}

function rule(choose: (flags: Flags) => number) {
  return () => ({ act: ({ observation: [state] }: ActRequest) => [choose(flagsOf(state))] })
}

export const ORCHESTRATORS = {
  /** Plan, write, and then debug and test in turn. */
  fixed: rule(({ plan, code, error }) => (code ? (error ? DEBUGGER : TESTER) : plan ? CODER : PLANNER)),
  /** The same with no plan, which leaves a step more for debugging. */
  direct: rule(({ code, error }) => (code ? (error ? DEBUGGER : TESTER) : CODER)),
  random: () => ({
    act({ allowed, random }: ActRequest) {
      const choices = [...AGENTS.keys()].filter((action) => allowed?.[action] ?? true)
      return [choices[Math.floor(random() * choices.length)]]
    },
  }),
}
