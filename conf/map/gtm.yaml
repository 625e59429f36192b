kind: gtm
