from edgeids.cli import main

raise SystemExit(main())
