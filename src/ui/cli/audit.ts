import { AUDIT_TASKS, audit } from '../../core/audit/audit.ts'
import { auditText } from '../drawing/audit.ts'
import type { Cli } from './command.ts'
import { type TrialFlags, trialRequest, withTrialFlags } from './trial-flags.ts'

type AuditFlags = TrialFlags & { env: string; model?: string; strict?: boolean }

export function addAuditCommand(cli: Cli): void {
  const command = cli.command('audit', 'Try rewards on empty, padded, repeated and prompt-echoing answers')
  withTrialFlags(command, { split: 'train', tasks: AUDIT_TASKS })
    .option('--env <env>', 'the environment to play', 'chat')
    .option('--model <model>', "who gives the honest answers (default: the tasks' references, or the default model)")
    .option('--strict', 'exit with 1 unless the reward passes')
    .action(
      cli.action(async ({ workbench, settings }, { model, strict, ...flags }: AuditFlags) => {
        const found = await audit(workbench, { ...trialRequest(flags.env, flags, settings), model })
        return { json: found, text: auditText(found), exitCode: Number(Boolean(strict) && found.verdict !== 'sound') }
      }),
    )
}
