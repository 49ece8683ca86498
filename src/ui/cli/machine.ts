import { diagnose } from '../../core/app/machine/doctor.ts'
import { installEngine, listCompute } from '../../core/app/machine/engines.ts'
import { pullModel } from '../../core/app/machine/local-models.ts'
import { UserError } from '../../core/base/errors.ts'
import { table } from '../text/lines.ts'
import { type Cli, wholeNumber } from './command.ts'

export function addMachineCommands(cli: Cli): void {
  cli
    .command('engine list', 'List the engines and trainer backends, and say why any cannot be used')
    .run(async ({ workbench }) => {
      const engines = await listCompute(workbench)
      const rows = engines.map(({ name, available, inUse, reason }) => [
        name,
        !available ? 'missing' : inUse ? 'in use' : 'available',
        reason,
      ])
      return { json: engines, text: table(rows) }
    })

  cli
    .command('engine install <name>', 'Set up an engine or a trainer backend for this user, without root')
    .option('--from <folder>', 'use what you already have: libtensorflow, CUDA libraries or a virtual environment')
    .run(async ({ workbench, status }, name: string, { from }: { from?: string }) => {
      const installed = await installEngine(workbench, name, { from, say: (text) => status.say(text) })
      const state = installed.available ? 'is ready:' : 'is installed, but cannot run here yet.'
      return { json: installed, text: `${name} ${state} ${installed.reason}` }
    })

  cli
    .command('models pull <model>', 'Download a model from Hugging Face now, and not at its first use')
    .run(async ({ workbench }, model: string) => {
      await pullModel(workbench, model)
      return { json: { model }, text: `${model} is on this machine.` }
    })

  cli
    .command('doctor', 'Say what works on this machine, and how to mend what does not')
    .runBeforeOpening(async (open) => {
      const checks = await diagnose(async () => (await open()).workbench)
      const ok = checks.every(({ status }) => status !== 'broken')
      const text = table(checks.map(({ status, name, detail }) => [status, name, detail]))
      return { json: { ok, checks }, text, exitCode: ok ? 0 : 1 }
    })
}

export function addJoinCommand(cli: Cli): void {
  cli
    .command('join <backend> <file>', "Lend this machine to another host's run, given the file that lists the hosts")
    .option('--host <n>', "this machine's number; the run's own is 0", wholeNumber(1), 1)
    .run(async ({ workbench, status }, name: string, file: string, { host }: { host: number }) => {
      const backend = workbench.plugins.backend(name)
      if (!backend.join) throw new UserError(`${name} trains on one host only, so there is nothing to join.`)
      await backend.join({ file, host, say: (text) => status.say(text) })
      return { json: { backend: name, host }, text: 'The run has ended. The host that started it has the result.' }
    })
}
