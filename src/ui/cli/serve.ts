import { once } from 'node:events'
import { InvalidArgumentError } from 'commander'
import { hostedModels } from '../../core/models/host.ts'
import { counted } from '../text/format.ts'
import { type Cli, wholeNumber } from './command.ts'

type ServeFlags = { host: string; port: number; record?: boolean }

const LOOPBACK = /^(127\.|::1$|localhost$)/

export function addServeCommand(cli: Cli): void {
  cli
    .command('serve [model...]', 'Give models, runs or endpoints an OpenAI-compatible API, until it is stopped')
    .option('--record', "keep each conversation as a session, and take your app's ratings at /v1/feedback")
    .option('--host <address>', 'where to listen', '127.0.0.1')
    .option('--port <n>', 'the port, or 0 for any that is free', portIn, 8642)
    .hostable()
    .runBeforeOpening(async (open, models: string[], flags: ServeFlags) => {
      // A forward pass blocks its thread, and clients must be heard meanwhile.
      const { workbench, settings, status, json } = await open({
        localModels: hostedModels,
        onActivity: (activity) => cli.status.report(activity),
      })
      try {
        const { serve } = await import('../../core/app/serving/serve.ts')
        const serving = await serve(workbench, { ...flags, models, settings })
        const { url, key } = serving
        // The last is the window that started it, closing.
        const stopped = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect'].map((event) => once(process, event)))
        status.clear()
        if (json) cli.print({ json: { url, key }, text: '' }, true)
        else {
          status.say(`Serving ${serving.models.join(', ')}${flags.record ? ', and recording' : ''}. Give your program:`)
          status.say(`export OPENAI_BASE_URL=${url}`)
          status.say(`export OPENAI_API_KEY=${process.env.REINS_API_KEY ? '$REINS_API_KEY' : key}`)
        }
        if (!LOOPBACK.test(flags.host)) status.say('Other machines can reach it, and nothing is encrypted on the way.')
        await stopped
        await serving.close()
        status.say(`Stopped after ${counted(serving.calls, 'call')}.`)
        return undefined
      } finally {
        workbench.localModels.close()
      }
    })
}

function portIn(text: string): number {
  const port = wholeNumber(0)(text)
  if (port > 65_535) throw new InvalidArgumentError('Give a port, up to 65535.')
  return port
}
