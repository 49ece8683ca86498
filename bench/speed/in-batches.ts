import type { Run } from './case.ts'
import type { Replies, SampleTask } from './sample.ts'

/** Answers the first batch, and then the other prompts with never more than a batch under way. */
export async function inBatches(
  { prompts, batch }: SampleTask,
  answer: (prompt: string) => Promise<number[]>,
): Promise<Replies & Pick<Run, 'marks'>> {
  const replies: number[][] = []
  const marks: Run['marks'] = []
  let next = 0
  for (const end of [batch, prompts.length]) {
    const work = async () => {
      while (next < end) replies[next] = await answer(prompts[next++])
    }
    await Promise.all(Array.from({ length: batch }, work))
    marks.push({ step: replies.flat().length, at: performance.now() / 1000 })
  }
  return { replies, marks }
}
