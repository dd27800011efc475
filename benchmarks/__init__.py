"""Speed and memory, measured on generated clusters whose causes are known by construction."""
