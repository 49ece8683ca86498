import { join } from 'node:path'
import { expect, test } from 'vitest'
import { exportRun } from '../../src/core/app/exporting/folder.ts'
import { mapValues } from '../../src/core/base/arrays.ts'
import { Random } from '../../src/core/base/random.ts'
import { applyHead, atLastToken } from '../../src/core/models/forward/heads.ts'
import { compileMeasure } from '../../src/core/models/forward/replies.ts'
import { newAdapters } from '../../src/core/models/weights/adapter.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { noise, relativeError } from '../compute/support.ts'
import { withRun } from '../models/trained.ts'
import { nextLogits, TOLERANCE } from '../parity/compare.ts'
import { DECODERS } from '../parity/fixtures.ts'
import { runPeer } from '../peers/python.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'

/** It ends on the token that is both SmolLM2's stop and its padding. */
const TOKENS = [...Array.from({ length: 30 }, (_, at) => 5 + 9 * at), 2]
const lora = { rank: 3, alpha: 5 }

/** Exports a made-up run both ways, and returns each folder with the logits that Reins gives. */
async function exportBoth(base: string, kind: string): Promise<[string, Float32Array][]> {
  const network = await loadNetwork({ base })
  const weights = mapValues(newAdapters(network, lora.rank, ['all'], new Random(0)), ({ shape }, name) => ({
    shape,
    data: noise(name, shape).data.map((value) => value / 30),
  }))
  if (kind === 'reward-model') weights['score.weight'] = noise('score', [1, network.architecture.width])
  const adapter = { weights, lora }
  const score = compileMeasure(network, (pass, weights) => applyHead(pass, weights['score.weight']))
  const logits =
    kind === 'reward-model'
      ? (await score([atLastToken({ tokens: TOKENS, start: 1 })], adapter))[0]
      : (await nextLogits({ network, adapter }, [TOKENS])).data

  const workbench = await withRun({ kind, base, revision: network.revision ?? null, lora }, weights)
  const exported: [string, Float32Array][] = []
  for (const merged of [false, true]) {
    const out = join(temporaryFolder(), `${kind}-${merged ? 'merged' : 'adapter'}`)
    await exportRun(workbench, 'mine', { out, merged })
    exported.push([out, logits])
  }
  return exported
}

test('PEFT and transformers load every kind of export with the same logits', async () => {
  const exported = []
  for (const base of [...DECODERS.map((name) => tinyModel(name)), 'HuggingFaceTB/SmolLM2-135M-Instruct'])
    for (const kind of ['language-model', 'reward-model'])
      if (base === tinyModel('lfm2') && kind === 'reward-model')
        await expect(exportBoth(base, kind)).rejects.toThrow('transformers has no reward model of the family lfm2')
      else exported.push(...(await exportBoth(base, kind)))
  const theirs = JSON.parse(
    await runPeer('test/peers/exported.py', JSON.stringify(TOKENS), ...exported.map(([out]) => out)),
  )
  for (const [index, [out, ours]] of exported.entries())
    expect(relativeError(ours, theirs[index]), `${index}: ${out}`).toBeLessThan(TOLERANCE)
})
