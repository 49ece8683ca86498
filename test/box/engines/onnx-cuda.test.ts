import { testEngine } from './suite.ts'

testEngine('onnx-cuda', { needsGpu: true })
