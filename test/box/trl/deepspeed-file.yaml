distributed_type: DEEPSPEED
deepspeed_config:
  deepspeed_config_file: zero.json
  zero3_init_flag: false
