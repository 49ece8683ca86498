/** Trains with a loss that TRL lacks. One pass reads the batch, Reins works out the loss, and a second takes its slopes back. */
import { mapValues } from '../../../core/base/arrays.ts'
import { sum } from '../../../core/base/statistics.ts'
import { replyLength } from '../../../core/models/forward/replies.ts'
import { fillReferences, type Setup } from '../../../core/train/language-learner.ts'
import { compileSlopes } from '../../../core/train/slopes.ts'
import { type RemoteSetup, sideOf } from './remote.ts'

export function bySlopes(setup: Setup): RemoteSetup {
  const slopesOf = compileSlopes(setup)
  return {
    trainer: 'sloped',
    // TRL keeps a reference only if beta is not 0, and insists on a batch that holds a group.
    config: { beta: 1, num_generations: 2, temperature: setup.temperature ?? 1 },
    metrics: {},

    async rowsOf(batch, remote, metrics) {
      // A rollout comes with its reference.
      const unread = batch.filter(({ reference }) => Number.isNaN(reference?.[0]))
      fillReferences(unread, (await remote.referenceOf(unread)).map(sum))
      const sequences = batch.flatMap((example) => example.sequences)
      const read = await remote.read(sequences)
      const [logProbs, entropy] = [read.flatMap((each) => each.logProbs), read.flatMap((each) => each.entropy ?? [])]
      const values = read.flatMap((each) => each.values ?? each.logProbs.map(() => 0))
      const found = await slopesOf(batch, { logProbs, entropy, values })
      Object.assign(metrics, found.metrics)
      return sequences.map((sequence) => ({
        sides: [sideOf(sequence)],
        weight: 1,
        ...mapValues(found.slopes, (slopes) => slopes.splice(0, replyLength(sequence))),
      }))
    },
  }
}
