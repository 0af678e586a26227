// An identity provider on loopback, made of npm's oidc-provider. It prints its issuer.
// Its sign-in page takes an account's claims as JSON, and asks for no password.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';

const [modules, redirectURL] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(`${modules}/oidc-provider/lib/index.js`));

const server = createServer();
await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const accounts = new Map();
const provider = new Provider(issuer, {
  clients: [{ client_id: 'errand', client_secret: 'the client secret', redirect_uris: [redirectURL] }],
  claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => accounts.get(accountId) }),
});
const serve = provider.callback();

server.on('request', async (request, response) => {
  if (!request.url.startsWith('/interaction/')) return serve(request, response);
  if (request.method === 'GET') {
    response.setHeader('Content-Type', 'text/html');
    return response.end('<form method="post"><input name="claims"></form>');
  }
  const claims = JSON.parse(new URLSearchParams(await text(request)).get('claims'));
  if (!claims.sub) return provider.interactionFinished(request, response, { error: 'access_denied' });
  accounts.set(claims.sub, claims);
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: claims.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId: claims.sub }, consent: { grantId: await grant.save() } });
});
console.log(`issuer ${issuer}`);
