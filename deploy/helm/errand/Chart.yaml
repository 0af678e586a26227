apiVersion: v2
name: errand
description: A self-hosted assistant for Slack and Discord. It needs a Postgres of your own.
version: 0.1.0
kubeVersion: ">=1.30.0-0"
