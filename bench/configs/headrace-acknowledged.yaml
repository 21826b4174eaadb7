flows:
  bench:
    listen:
      type: ListenTCP
      port: @PORT@
      acknowledge: true
    store:
      type: PutRollingFile
      from: listen
      directory: @DIR@/out/all
      enabled: @STORING@
