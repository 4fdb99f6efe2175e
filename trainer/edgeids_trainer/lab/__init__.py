"""Makes labelled traffic: real services, clients and test tools, in network namespaces of its own.

Its rules:

- Hosts are namespaces that the lab creates, on a private bridge with no uplink, no route out and no outside resolver.
- Every target, of a sweep too, is an address given to one of those hosts. It takes no target from the user.
- Every run is bounded in count and time, stops by itself, and removes what it made.
- Forged sources, reflection and large address ranges are made by rewriting capture files. They are never sent.
- Botnet and backdoor traffic is imitated by harmless scripts. No malware is run.
"""
