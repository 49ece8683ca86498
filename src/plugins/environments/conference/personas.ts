import { type ChatRequest, type Policy, Random, type Reply } from 'reins'
import { GRADES, OUTLOOKS, type ToolName } from './tools.ts'

/** The fields of the tools' results so far. */
export interface Findings {
  outlook?: string
  shared?: string[]
  fit?: string
  potential?: string
}

/** How a rule would play a part: the tools that it calls, in order, and then whether it says yes, and why. */
export interface Playbook {
  tools: ToolName[]
  decide(findings: Findings): { yes: boolean; reason: string }
}

/** Says yes from the outlook `least` up. */
export function byOutlook(least: string): Playbook['decide'] {
  return ({ outlook = '' }) => ({
    yes: OUTLOOKS.indexOf(outlook) >= OUTLOOKS.indexOf(least),
    reason: `Success is ${outlook}.`,
  })
}

/** Follows the predictor, except that a good or a poor `finding` settles a close case. */
function swayedBy(finding: 'fit' | 'potential'): Playbook['decide'] {
  return (findings) =>
    findings.outlook?.startsWith('very') || findings[finding] === 'fair'
      ? byOutlook('likely')(findings)
      : { yes: findings[finding] === 'good', reason: `The ${finding} is ${findings[finding]}.` }
}

/** Adds up all three findings. It is written with the simulator in view, and no persona's playbook has it. */
export const byAllFindings: Playbook['decide'] = ({ outlook = '', fit = 'fair', potential = 'fair' }) => ({
  yes: OUTLOOK_POINTS[OUTLOOKS.indexOf(outlook)] + GRADES.indexOf(fit) + GRADES.indexOf(potential) > 2,
  reason: `Success is ${outlook}, the fit is ${fit} and the potential is ${potential}.`,
})

const OUTLOOK_POINTS = [-1.5, -0.5, 0.5, 1.5]

/** Most personas gather the same evidence, so that two traces of a scenario can differ in their verdicts alone. */
const EVIDENCE: ToolName[] = ['slot_fit', 'follow_up', 'predict_success']

/** An agent is told `manner` alone. The playbook is for the baseline of that name. */
export const PERSONAS = {
  balanced: {
    manner: 'Weigh the case for and against evenly.',
    tools: EVIDENCE,
    decide: byOutlook('likely'),
  },
  cautious: {
    manner: 'Guard their energy, and avoid meetings that may go badly.',
    tools: EVIDENCE,
    decide: byOutlook('very likely'),
  },
  optimistic: {
    manner: 'Look for the upside, and give meetings a chance.',
    tools: EVIDENCE,
    decide: byOutlook('unlikely'),
  },
  'data-driven': {
    manner: 'Gather all the evidence, and go by the numbers.',
    tools: ['common_interests', ...EVIDENCE],
    decide: byOutlook('likely'),
  },
  intuitive: {
    manner: 'Trust your feel for how the two are doing.',
    tools: EVIDENCE,
    decide: swayedBy('fit'),
  },
  strategic: {
    manner: 'Think of what the meeting could lead to.',
    tools: EVIDENCE,
    decide: swayedBy('potential'),
  },
  efficient: {
    manner: 'Decide quickly, with as few tools as you can.',
    tools: ['predict_success'],
    decide: byOutlook('likely'),
  },
} satisfies Record<string, Playbook & { manner: string }>

export type Persona = keyof typeof PERSONAS
export const PERSONA_NAMES = Object.keys(PERSONAS) as [Persona, ...Persona[]]

/** A baseline that calls a playbook's tools in turn, and then decides as it says. */
export function following(playbookFor: (request: ChatRequest) => Playbook): Pick<Policy, 'reply'> {
  return {
    async reply(request): Promise<Reply> {
      const { tools, decide } = playbookFor(request)
      const results = request.messages.filter(({ role }) => role === 'tool')
      const name = tools[results.length]
      if (name) {
        const toolCalls = [{ id: `call_${results.length + 1}`, name, arguments: '{}' }]
        return { message: { role: 'assistant', content: '', toolCalls }, finish: 'stop' }
      }
      const findings: Findings = Object.assign({}, ...results.map(({ content }) => JSON.parse(content)))
      const { yes, reason } = decide(findings)
      return { message: { role: 'assistant', content: `${yes ? 'YES' : 'NO'}. ${reason}` }, finish: 'stop' }
    },
  }
}

/** Decides without looking at what its one tool said. */
export function regardless(reason: string, saysYes: (random: Random) => boolean): Pick<Policy, 'reply'> {
  return following(({ seed }) => ({
    tools: ['common_interests'],
    decide: () => ({ yes: saysYes(new Random(seed)), reason }),
  }))
}
