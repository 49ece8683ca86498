import { beforeAll, describe } from 'vitest'
import { testParityOn } from '../../parity/on-engine.ts'
import { hasGpu, hasSwiftShader, ready } from './ready.ts'

describe.skipIf(!hasGpu && !hasSwiftShader)('a first look at onnx-webgpu', () => {
  beforeAll(() => ready('onnx-webgpu'))
  testParityOn('onnx-webgpu', ['llama'], ['sft'])
})
