import { setTimeout as sleep } from 'node:timers/promises'
import { Failure, UserError } from '../base/errors.ts'
import { sum } from '../base/statistics.ts'
import type { Account } from './account.ts'
import { addSpends, dollarsFor, dollarsIn, money, oneCall, type Price, type Spend, type Tokens } from './spend.ts'

/** How often to look whether another process's calls have ended. */
const POLL_MS = 50

/** A call was not made, because it could have taken the spending past the cap. */
export class CapReached extends Failure {}

/** Where the spending of one session, run or command is kept. */
export interface Ledger {
  spent(): Spend
  add(spend: Spend): void
}

export function ledgerFrom(earlier: Spend = {}, keep?: (spend: Spend) => void): Ledger {
  let spent = earlier
  return {
    spent: () => spent,
    add(spend) {
      spent = addSpends(spent, spend)
      keep?.(spend)
    },
  }
}

/**
 * Counts calls to endpoints and holds them to a cap. The most that a call could cost is set aside while it is open,
 * so however many are made at once, together they cannot pass the cap.
 */
export class Meter {
  /** Why a call was last refused, for whoever would otherwise take the failure for one bad episode. */
  refusal?: UserError
  /** The most that has been set aside for one call. */
  largestHold = 0
  /** Gives a reason to refuse a call to an endpoint, whatever the cap. */
  veto?: (endpoint: string) => UserError | undefined
  private readonly open = new Set<{ dollars: number; closed: Promise<void> }>()
  private shared?: Account

  /** `cap` is in dollars. As a function, it can change. Each call also has to pass the `parent`, which counts it too. */
  constructor(
    private readonly limit?: number | (() => number | undefined),
    private readonly ledger = ledgerFrom(),
    private readonly parent?: Meter,
  ) {}

  get cap(): number | undefined {
    return typeof this.limit === 'function' ? this.limit() : this.limit
  }

  /** What this meter alone has spent, without the others that share its cap. */
  get spent(): Spend {
    return this.ledger.spent()
  }

  /** In dollars. */
  get left(): number {
    return Math.min(this.cap === undefined ? Infinity : this.cap - this.used, this.parent?.left ?? Infinity)
  }

  /** Runs and other processes that are started from here are told its name, and draw on it too. */
  get account(): Account | undefined {
    return this.shared ?? this.parent?.account
  }

  /**
   * Makes the cap hold for all the processes that share the account, and for those that did before. A command that
   * starts runs calls this before it spends: `meter.share(new Account(workspace))`. To go on later under the
   * same cap, it keeps the account's name and opens that again.
   */
  share(account: Account): void {
    if (this.parent) this.parent.share(account)
    else this.shared = account
  }

  /** A meter for one part of the work. It counts from nothing, and spends from this one. */
  part(keep?: (spend: Spend) => void): Meter {
    return new Meter(() => this.cap, ledgerFrom({}, keep), this)
  }

  /** Counts what was spent on this meter's behalf, by a process that has ended. */
  add(spend: Spend): void {
    this.ledger.add(spend)
    this.shared?.add(spend)
    this.parent?.add(spend)
  }

  /** Makes a call once there is room for the `most` that it could use. It tells `used` what it did use, if anything. */
  async charge<Answer>(
    endpoint: { name: string; price?: Price },
    most: Tokens,
    call: (used: (tokens: Tokens) => void) => Promise<Answer>,
  ): Promise<Answer> {
    const { name, price } = endpoint
    const { cap = Infinity, shared, parent } = this
    const objection = this.veto?.(name)
    if (objection) this.refuse(objection)
    const dollars = this.cap === undefined ? 0 : (dollarsFor(most, price) ?? this.refuse(noPrice(name)))
    this.largestHold = Math.max(this.largestHold, dollars)
    const fits = () =>
      dollarsIn(this.spent) + this.held + dollars <= cap && (shared?.tryHold(this.held + dollars, cap) ?? true)
    while (dollars > 0 && !fits()) {
      if (this.used + dollars > cap) this.refuse(this.overCap(name, dollars))
      // Open calls mostly cost less than was set aside for them.
      await (this.open.size > 0 ? Promise.race(Array.from(this.open, ({ closed }) => closed)) : sleep(POLL_MS))
    }
    let close = () => {}
    const hold = { dollars, closed: new Promise<void>((resolve) => (close = resolve)) }
    this.open.add(hold)
    const make = (usedAbove?: (tokens: Tokens) => void) =>
      call((tokens) => {
        const spend = oneCall(name, tokens, price)
        usedAbove?.(tokens)
        shared?.add(spend)
        this.ledger.add(spend)
      })
    try {
      return await (parent ? parent.charge(endpoint, most, make) : make())
    } catch (error) {
      if (parent?.refusal && error === parent.refusal) this.refusal = parent.refusal
      throw error
    } finally {
      this.open.delete(hold)
      close()
      if (dollars > 0) shared?.lower(this.held)
    }
  }

  private get used(): number {
    return Math.max(dollarsIn(this.spent), this.shared?.used ?? 0)
  }

  private get held(): number {
    return sum(Array.from(this.open, ({ dollars }) => dollars))
  }

  private refuse(error: UserError): never {
    this.refusal = error
    throw error
  }

  private overCap(endpoint: string, dollars: number): CapReached {
    return new CapReached(
      `Stopped at the cap of ${money(this.cap ?? 0)}: ${money(this.used)} is spent, and the next call to ${endpoint} could cost ${money(dollars)}. Raise it with --max-cost, or maxCost in the config.`,
    )
  }
}

function noPrice(endpoint: string): UserError {
  return new UserError(
    `${endpoint} has no price, so the cap on cost cannot hold. Give it price: { input, output } in the config, in dollars for a million tokens (0 if it is free).`,
  )
}
