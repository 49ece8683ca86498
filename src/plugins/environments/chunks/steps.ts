/** The two steps of every episode: the selector's pass through the candidates, and the answer. */
import type { Stage } from 'reins'
import type { Shortlist } from './candidates.ts'
import { withTitle } from './chunking.ts'
import { offerOf } from './display.ts'
import type { Options } from './options.ts'
import { Selection } from './selection.ts'

const SYSTEM = 'Answer the question from the passages, in as few words as you can.'

export async function select(
  list: Shortlist,
  stage: Stage<Options>,
  onTake?: (place: number, before: number[]) => void,
): Promise<Selection> {
  const selection = new Selection(list, stage.options)
  for (let place = 0; place < list.candidates.length && !selection.isFull; place++) {
    stage.show(() => offerOf(selection, place))
    const fits = selection.fits(place)
    const [action] = await stage.act('selector', selection.observe(place), fits ? undefined : [true, false])
    if (!(fits && action > 0.5)) continue
    onTake?.(place, selection.taken)
    selection.take(place)
  }
  return selection
}

export function contextsOf({ taken, candidates }: Selection): string[] {
  return taken.map((place) => withTitle(candidates[place]))
}

export function answer(question: string, selection: Selection, stage: Stage<Options>): Promise<string> {
  const passages = contextsOf(selection).join('\n\n') || 'None were found.'
  return stage.chat('answerer', { system: SYSTEM })(`Passages:\n\n${passages}\n\nQuestion: ${question}`)
}
