import { forkOf } from '../../core/app/sessions/fork.ts'
import type { App } from '../app/app.ts'
import { cancelReply, ratingKeys } from '../app/modes.ts'
import { ForkMode } from '../fork/state.ts'
import { type Command, unless } from '../kit/command.ts'
import { CHAT, VOTE } from '../runs/keys.ts'

const needsOpenSession = ({ sessions }: App) =>
  unless(sessions.current, 'Press n to start a session first.') ??
  unless(sessions.canContinue, 'This session has ended. Press n for a new one.')

const needsReply = ({ sessions }: App) =>
  unless(sessions.reply, 'There is no reply to rate yet.') ??
  unless(
    !sessions.isReplying || sessions.current?.cursor.reply,
    'Wait for the reply to end, or press Esc to cancel it.',
  )

export const sessions: Command[] = [
  cancelReply,
  {
    keys: ['R'],
    hint: 'retry',
    help: 'Try again after an error',
    waits: true,
    spends: true,
    when: ({ sessions }) => Boolean(sessions.current?.live?.error),
    run: ({ sessions }) => sessions.current?.live?.retry(),
  },
  {
    keys: ['c'],
    hint: 'choose',
    help: 'Choose the next action, in a role that you fill yourself: then press its number',
    when: ({ sessions }) => Boolean(sessions.current?.live?.choice),
    run: (app) => (app.mode = { kind: 'choice' }),
  },
  { keys: ['n'], hint: 'new', help: 'Start a session', run: ({ sessions }) => sessions.openForm() },
  {
    keys: ['i'],
    hint: 'go on',
    help: 'Play on an episode that stopped part of the way',
    when: ({ sessions }) => sessions.isPaused,
    waits: true,
    run: ({ sessions }) => sessions.type(),
  },
  {
    keys: ['i', 'paste'],
    label: 'i',
    hint: 'type',
    help: 'Type a message. A paste goes there too',
    when: ({ sessions }) => !sessions.isPaused,
    opensBox: true,
    blocked: needsOpenSession,
    run: ({ sessions }, { name, text }) => sessions.type(name === 'paste' ? text : ''),
  },
  ...ratingKeys(needsReply),
  {
    keys: ['f'],
    hint: 'fork',
    help: 'Fork it: sample an alternative, and vote on the two',
    blocked: needsReply,
    waits: true,
    spends: true,
    run(app) {
      const { current, reply } = app.sessions
      if (current && reply) app.mode = new ForkMode(app, current.record, reply)
    },
  },
  {
    keys: ['e'],
    hint: 'correct',
    help: 'Correct it in $EDITOR, tool calls too. The two become a pair, and a branch goes on from yours',
    blocked: needsReply,
    waits: true,
    run: ({ sessions }) => sessions.ratings.correct(),
  },
  {
    keys: ['N'],
    help: 'Write a note on your rating, correction or vote',
    waits: true,
    blocked: ({ sessions }) =>
      unless(sessions.ratings.undoable, 'Rate or correct a reply first. The note goes with that.'),
    run: ({ sessions }) => sessions.ratings.writeNote(),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo your rating, correction or vote on the selected reply, or else your last in this session',
    waits: true,
    blocked: ({ sessions }) => unless(sessions.ratings.undoable, 'There is no rating to undo in this session.'),
    run: ({ sessions }) => sessions.ratings.undo(),
  },
  {
    keys: ['enter'],
    help: 'Open the session, where j and k select a reply; there, type',
    blocked: (app) => (app.sessions.focus === 'list' && app.sessions.current ? undefined : needsOpenSession(app)),
    run: ({ sessions }) => (sessions.focus === 'list' ? sessions.open() : sessions.type()),
  },
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    help: 'Go to another branch of a session that was forked or corrected (also h and l)',
    blocked: ({ sessions }) =>
      unless(sessions.list.hasBranches, 'This session has no branches. Press f to fork a reply.'),
    run: ({ sessions }, { name }) => sessions.list.stepBranch(name === 'left' || name === 'h' ? -1 : 1),
  },
  {
    keys: ['B'],
    help: "Vote on a branch's reply against the one that it replaced, or change your vote",
    blocked: ({ sessions }) => unless(sessions.current?.record.forkOf, 'This session is not a branch.'),
    run(app) {
      const { current } = app.sessions
      const stored = current && forkOf(app.workbench.workspace, current.record)
      if (stored) app.mode = new ForkMode(app, stored.parent, stored.original, stored)
    },
  },
]

const needsModel = ({ models }: App) => unless(models.list.selected, 'No model is selected.')

export const models: Command[] = [
  {
    ...CHAT,
    keys: ['n', 'enter'],
    blocked: needsModel,
    run: ({ sessions, models: { list } }) => list.selected && sessions.start(list.selected.name),
  },
  {
    ...VOTE,
    help: 'Vote on it blind against its base, or else against the default model',
    blocked: (app) =>
      needsModel(app) ?? unless(app.models.rival, 'This is the default model. Select another to set against it.'),
    run: ({ review, models: { list, rival } }) => list.selected && rival && review.compare(list.selected.name, rival),
  },
]
