import { latestPatch } from '../../core/app/sessions/changes.ts'
import { forkOf } from '../../core/app/sessions/fork.ts'
import { ForkMode } from '../fork/state.ts'
import { gridIn } from '../grid/state.ts'
import { openCommandForm } from '../jobs/form.ts'
import { traceReply } from '../lineage/keys.ts'
import { CANCEL, type Command, unless } from '../shell/command.ts'
import { DELETE, EXPORT, ratingKeys } from '../shell/keys.ts'
import type { SessionsTab } from './state.ts'

const needsSession = ({ current }: SessionsTab) => unless(current, 'Press n to start a session first.')
const needsOpenSession = (tab: SessionsTab) =>
  needsSession(tab) ?? unless(tab.canContinue, 'This session has ended. Press n for a new one.')
const needsStored = (tab: SessionsTab) =>
  needsSession(tab) ?? unless(tab.current?.record.journal.length, 'Nothing has been said in this session yet.')

export const needsReply = ({ reply, isReplying, current }: SessionsTab) =>
  unless(reply, 'There is no reply to rate yet.') ??
  unless(!isReplying || current?.cursor.reply, 'Wait for the reply to end, or press Esc to cancel it.')

const needsOwnReply = (tab: SessionsTab) =>
  needsReply(tab) ??
  unless(tab.reply && tab.current?.record.journal.includes(tab.reply), "Select an agent's reply first.")

export const cancelReply: Command<SessionsTab> = {
  keys: CANCEL,
  hint: 'cancel reply',
  help: 'Cancel the reply that is arriving',
  when: ({ isReplying }) => isReplying,
  run: ({ current }) => current?.live?.cancelReply(),
}

export const sessions: Command<SessionsTab>[] = [
  cancelReply,
  {
    keys: ['R'],
    hint: 'retry',
    help: 'Try again after an error',
    waits: true,
    spends: true,
    when: ({ current }) => Boolean(current?.live?.error),
    run: ({ current }) => current?.live?.retry(),
  },
  {
    keys: ['c'],
    hint: 'choose',
    help: 'Choose the next action, in a role that you fill yourself: then press its number',
    when: ({ current }) => Boolean(current?.live?.choice),
    run: ({ shell }) => (shell.mode = { kind: 'choice' }),
  },
  {
    keys: ['o'],
    hint: 'grid',
    help: "Open the plan's grid",
    when: ({ current }) => gridIn(current?.live) !== undefined,
    run: (tab) => tab.openGrid(),
  },
  {
    keys: ['n'],
    hint: 'new',
    help: 'Start a new session, to chat or to play an environment, with its settings such as temperature',
    run: (tab) => tab.openForm(),
  },
  {
    keys: ['i'],
    hint: 'go on',
    help: 'Play on an episode that stopped part of the way',
    when: ({ isPaused }) => isPaused,
    waits: true,
    run: (tab) => tab.type(),
  },
  {
    keys: ['i', 'paste'],
    label: 'i',
    hint: 'type',
    help: 'Type a message. A paste goes there too',
    cli: ['sessions resume'],
    when: ({ isPaused }) => !isPaused,
    opensBox: true,
    blocked: needsOpenSession,
    run: (tab, { name, text }) => tab.type(name === 'paste' ? text : ''),
  },
  {
    keys: ['a'],
    hint: 'apply',
    help: "Apply the team's changes to your folder. It asks first",
    cli: ['sessions apply'],
    blocked: ({ current, isReplying }) =>
      unless(current && latestPatch(current.record), 'This session has no changes to apply.') ??
      unless(!isReplying, 'Wait for the team to finish.'),
    run: (tab) => tab.askToApply(),
  },
  {
    keys: ['t'],
    hint: 'train it',
    help: 'Train the chunk selector, or the orchestrator if its choice is selected, on your sessions and ratings',
    when: ({ choiceTraining }) => choiceTraining !== undefined,
    run: ({ shell, choiceTraining }) => shell.train(choiceTraining),
  },
  {
    keys: ['F'],
    hint: 'find',
    help: 'Search the documents for a chunk that the last question missed',
    when: ({ hasItems }) => hasItems,
    opensBox: true,
    blocked: needsOpenSession,
    run: (tab) => tab.type(tab.current?.draft.text ? '' : '/find '),
  },
  ...ratingKeys(({ ratings }: SessionsTab) => ratings, needsReply),
  {
    keys: ['f'],
    hint: 'fork',
    help: 'Fork the reply: regenerate it, and vote on the two',
    cli: ['sessions fork'],
    blocked: needsOwnReply,
    waits: true,
    spends: true,
    run(tab) {
      const { current, reply, shell } = tab
      if (current && reply) shell.mode = new ForkMode(shell, tab.forked, current.record, reply)
    },
  },
  {
    keys: ['e'],
    hint: 'correct',
    help: 'Correct the reply in $EDITOR, tool calls too. The two become a pair, and a branch goes on from yours',
    blocked: needsOwnReply,
    waits: true,
    run: ({ ratings }) => ratings.correct(),
  },
  {
    keys: ['N'],
    help: 'Write a note on your rating, correction or vote',
    waits: true,
    blocked: ({ ratings }) => unless(ratings.undoable, 'Rate or correct a reply first. The note goes with that.'),
    run: ({ ratings }) => ratings.writeNote(),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo your rating, correction or vote on the selected reply, or else your last in this session',
    waits: true,
    blocked: ({ ratings }) => unless(ratings.undoable, 'There is no rating to undo in this session.'),
    run: ({ ratings }) => ratings.undo(),
  },
  {
    keys: ['enter'],
    help: 'Open the session, where j and k select a reply; there, type',
    blocked: (tab) => (tab.focus === 'list' && tab.current ? undefined : needsOpenSession(tab)),
    run: (tab) => (tab.focus === 'list' ? tab.open() : tab.type()),
  },
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    help: 'Go to another branch of a session that was forked or corrected (also h and l)',
    blocked: ({ list }) => unless(list.hasBranches, 'This session has no branches. Press f to fork a reply.'),
    run: ({ list }, { name }) => list.stepBranch(name === 'left' || name === 'h' ? -1 : 1),
  },
  {
    keys: ['B'],
    help: "Vote on a branch's reply against the one that it replaced, or change your vote",
    cli: ['sessions vote'],
    blocked: ({ current }) => unless(current?.record.forkOf, 'This session is not a branch.'),
    run({ current, shell, forked }) {
      const stored = current && forkOf(shell.workbench.workspace, current.record)
      if (stored) shell.mode = new ForkMode(shell, forked, stored.parent, stored.original, stored)
    },
  },
  {
    keys: ['Z'],
    help: 'Unfold long reasoning, tool output and skipped chunks, or fold them again',
    blocked: needsSession,
    run: ({ look }) => (look.isFolded = !look.isFolded),
  },
  {
    keys: ['M'],
    help: 'Show the Markdown as it was written, or draw it again',
    blocked: needsSession,
    run: ({ look }) => (look.isRaw = !look.isRaw),
  },
  {
    keys: ['I'],
    help: 'Set the system prompt, in a new session with the same model',
    blocked: (tab) => needsSession(tab) ?? unless(tab.takesSystem, 'This environment writes its own prompts.'),
    run: (tab) => tab.openSystem(),
  },
  {
    keys: ['ctrl+r'],
    hint: 'rename',
    help: 'Rename the session',
    cli: ['sessions rename'],
    blocked: needsStored,
    run: (tab) => tab.openRename(),
  },
  {
    keys: ['O'],
    help: "Import sessions from a log of your own program's calls",
    cli: ['sessions import'],
    run: ({ shell }) =>
      openCommandForm(shell, { command: 'sessions import', title: 'Import sessions', verb: 'import' }),
  },
  {
    ...EXPORT,
    help: 'Export the session',
    cli: ['sessions export'],
    blocked: needsStored,
    run({ shell, list, current }) {
      const id = list.selected?.id ?? ''
      const form = { command: 'sessions export', title: 'Export the session', verb: 'export' }
      return openCommandForm(shell, {
        ...form,
        fixed: { id },
        initial: { out: `session-${id}.${current && latestPatch(current.record) ? 'diff' : 'txt'}` },
      })
    },
  },
  {
    ...DELETE,
    help: 'Delete the session. It asks first',
    cli: ['sessions delete'],
    blocked: needsSession,
    run: (tab) => tab.askToDelete(),
  },
  traceReply(({ current, reply }: SessionsTab) => ({ record: current?.record, reply })),
]
