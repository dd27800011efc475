# The least that the chart needs.
image: {repository: registry.example.com/queuelens}
url: https://queues.example.org
login: {issuer: https://id.example.org, clientId: queuelens, allowedGroups: [sre, ml-platform]}
