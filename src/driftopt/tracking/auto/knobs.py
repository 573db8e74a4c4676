K = dict(batch=14, T0=150, Tn=10, la=1.5, lb=0.7, lphi=1.5, nphi=0.05, nguide=5, A=3e3, B=0.3, Bc=0.3, C=10.0, Cu=1.0, Q=0.1, eta=0.3, eta0=0.05, radius=2.0,
  explore=0.25, hess=0.05, hclip=1.5, scouts=0.3, clear=2.0, first=3.0, noise0=0.03, ends=0.3, minspread=0.005, alpha=1e-6, probes=3, shake=1.5, shakevar=0.3, grow=4, snap=0.9, rob=1.0, cf=0.2, qr=0.6, lonely=2,
  tau=0.05, vfloor=0.02, expl=0.5, ot=300, margin=0.4, sw=1.5, rq=0.5, win=1e-3, boost=2, hfloor=0.03, age=2.0, hs=0.05, adapt=0.5, g0=1e-3, decay=0.9, fn=1.0, widen=0.2, nb=4, breg=1e-3, reach0=0.1, steep=1,
  b0=30,b1=10,b2=15,b3=8,b4=6,b5=30,b6=8,b7=4,b8=2, s0=35,s1=10,s2=20,s3=10,s4=10,s5=10,s6=7,s7=3,s8=20)
K.update(oh=0.03,summix=0.5)
K.update(nphi=0.1,B=0.6,Cu=2.5,Bc=0.15,tau=0.03,C=25,radius=2.7,age=1.4,lphi=1.9,eta=0.45,nguide=2.5,rq=0.4,clear=2.6,g0=4e-4,reach0=0.075,summix=0.25,decay=0.94,shake=1.35,steep=0,hs=0.04,breg=5e-4,margin=0.5,cf=0.15,batch=12)
K.update(hasty=0.05)
K.update(hop=0.5)
K.update(b4=25,b5=45,s4=25,hess=0.1)
