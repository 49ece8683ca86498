import * as reins from 'reins'
import * as code from 'reins/code'
import * as train from 'reins/train'
import type { BuiltIns } from '../core/app/registry/load.ts'
import agent from './environments/agent/index.ts'
import chat from './environments/chat.ts'
import chunks from './environments/chunks/index.ts'
import coding from './environments/coding/index.ts'
import conference from './environments/conference/index.ts'
import control from './environments/control.ts'
import schedule from './environments/schedule/index.ts'
import answers from './rewards/answers/index.ts'
import classifier from './rewards/classifier.ts'
import complexity from './rewards/complexity.ts'
import human from './rewards/human.ts'
import judge from './rewards/judge/index.ts'
import rules from './rewards/rules.ts'
import tests from './rewards/tests.ts'
import ddpg from './trainers/ddpg.ts'
import dpo from './trainers/dpo.ts'
import grpo from './trainers/grpo.ts'
import kto from './trainers/kto.ts'
import ppo from './trainers/ppo/index.ts'
import predictor from './trainers/predictor.ts'
import prompt from './trainers/prompt/index.ts'
import qLearning from './trainers/q-learning/index.ts'
import rewardModel from './trainers/reward-model/index.ts'
import sac from './trainers/sac.ts'
import sft from './trainers/sft.ts'
import trl from './trainers/trl/index.ts'

export const builtIns: BuiltIns = {
  plugins: {
    chat,
    coding,
    chunks,
    conference,
    schedule,
    control,
    agent,
    rules,
    classifier,
    human,
    judge,
    tests,
    complexity,
    answers,
    dpo,
    kto,
    sft,
    'reward-model': rewardModel,
    predictor,
    grpo,
    ppo,
    prompt,
    ddpg,
    sac,
    'q-learning': qLearning,
    trl,
  },
  sdk: { reins, 'reins/train': train, 'reins/code': code },
}
