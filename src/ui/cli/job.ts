/** A command that the TUI has started in a process of its own. Its progress and its output go to that parent. */
import { setImmediate } from 'node:timers/promises'
import type { BuiltIns } from '../../core/app/registry/load.ts'
import type { Activity } from '../../core/base/activity.ts'
import { connectToParent, type Peer } from '../../core/base/rpc.ts'
import { Account } from '../../core/store/account.ts'
import { printableJson } from '../text/printable.ts'
import type { Output } from './command.ts'
import { defineProgram, parse } from './program.ts'
import { StatusLine } from './status-line.ts'

export interface JobOrder {
  args: string[]
  /** How wide its output may be. */
  columns: number
  /** That of the TUI's cap on cost. */
  account?: string
}

export interface JobListener {
  onNote(text: string): void
  onProgress(activity?: Activity): void
}

class Relay extends StatusLine {
  parent?: Peer<JobListener>

  override say(text: string): void {
    this.parent?.notify('onNote', text)
  }

  override show(...lines: string[]): void {
    this.parent?.notify('onProgress', { text: lines.join('\n') })
  }

  override report(activity: Activity): void {
    const { text, done = 0, total } = activity
    if (total) this.parent?.notify('onProgress', done < total ? activity : undefined)
    else this.say(text)
  }

  override clear(): void {
    this.parent?.notify('onProgress')
  }
}

/** It starts unasked and outlives its parent, so the work is finished even if the user quits. */
export function carryOut({ args, columns, account }: JobOrder, builtIns: BuiltIns): void {
  const status = new Relay()
  let output: Output | undefined
  process.stdout.columns = columns
  const cli = defineProgram(builtIns, {
    status,
    print: (printed) => (output = printed),
    onOpen: ({ meter, workspace }) => account && meter.share(new Account(workspace, account)),
  })
  // On a later tick, when there is a parent to report to.
  const result = setImmediate()
    .then(() => parse(cli, args))
    .then(() => output && { ...output, json: JSON.parse(printableJson(output.json)) })
  status.parent = connectToParent<JobListener>({ result: () => result }, result)
}
