from shallownet.cli.main import main

raise SystemExit(main())
