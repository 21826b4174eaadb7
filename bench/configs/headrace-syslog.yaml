flows:
  bench:
    listen:
      type: ListenSyslog
      protocol: @PROTOCOL@
      port: @PORT@
    store:
      type: PutRollingFile
      from: listen
      directory: @DIR@/out/${timestamp:format('yyyy-MM-dd-HH')}
      compression: @COMPRESSION@
